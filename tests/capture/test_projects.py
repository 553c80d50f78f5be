from cognee_memd.base.project import Project, find_project


def test_equal_folder_names_are_different_projects(cold_home):
    roots = [cold_home.project(name) for name in ("work/app", "home/app", "work-app")]

    assert len({find_project(str(root)).id for root in roots}) == 3


def test_worktrees_and_subfolders_are_one_project(cold_home):
    root, linked = cold_home.project(), cold_home.path / "elsewhere"
    cold_home.git(root, "commit", "--allow-empty", "-m", "Start")
    cold_home.git(root, "worktree", "add", "-q", "-b", "fix/retries", linked)
    (linked / "src").mkdir()

    assert find_project(str(linked / "src")) == Project(
        str(root), "shop", str(linked), "fix/retries"
    )


def test_a_path_is_stored_from_the_root_even_through_a_link(cold_home):
    link = cold_home.path / "link"
    link.symlink_to(cold_home.project())
    project = find_project(str(link))

    assert project.relative("src/../a.py", str(link)) == "a.py"
    assert project.relative("/etc/hosts", str(link)).endswith("/etc/hosts")
