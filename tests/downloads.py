"""`python -m tests.downloads` fetches now, side by side, what tests would fetch on first use."""

from concurrent.futures import ThreadPoolExecutor

from tests.harness import fetch_model
from tests.hosts import programs
from tests.platforms.new_git import new_git
from tests.server.real import installed_environment

if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        downloads = [pool.submit(each) for each in (fetch_model, installed_environment, new_git)]
        downloads += [pool.submit(programs.program, name) for name in programs.PACKAGES]
    for download in downloads:
        download.result()
