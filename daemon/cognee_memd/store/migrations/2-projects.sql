-- What each project is recognised by: see store/projects.py. A project's id is only a name.
CREATE TABLE project_marks (
    mark TEXT NOT NULL,
    project TEXT NOT NULL,
    PRIMARY KEY (mark, project)
) WITHOUT ROWID;
CREATE INDEX marks_by_project ON project_marks (project);
CREATE INDEX sessions_by_place ON sessions (project, root, active);

-- Format 1 knew a project by its path alone.
INSERT INTO project_marks
SELECT DISTINCT 'folder:' || project, project FROM sessions WHERE project != '';

-- The working trees of other projects in which a turn changed files.
CREATE TABLE visits (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    root TEXT NOT NULL,
    project TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (turn, root)
) WITHOUT ROWID;
CREATE INDEX visits_by_project ON visits (project);
