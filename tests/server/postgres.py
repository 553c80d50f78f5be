"""A scratch PostgreSQL with pgvector, from the programs that `make test-postgres` installs."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.server.real import free_port, installed_environment

DRIVERS = ("asyncpg<1", "pgvector<0.4", "psycopg2-binary<3")  # cognee's extra "postgres-binary"


@contextmanager
def running_postgres():
    """Yield the cognee server's settings, as docs/servers.md gives them."""
    programs, port, password = Path(os.environ["POSTGRES"]), free_port(), secrets.token_hex(8)
    python, drivers = installed_environment() / "bin/python", programs / "drivers"
    install = ["pip", "install", "--no-deps", "--python", python, "--target", drivers, *DRIVERS]
    subprocess.run([sys.executable, "-m", "uv", "--system-certs", *install], check=True)
    user = "nobody" if os.getuid() == 0 else None  # PostgreSQL does not run as root

    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / "bin" / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, env={"PATH": os.defpath}, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        run(
            "initdb", "-U", "cognee", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N"
        )
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        login = {
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "NAME": "postgres",
            "USERNAME": "cognee",
            "PASSWORD": password,
        }
        try:
            yield {
                "PYTHONPATH": str(drivers),
                "DB_PROVIDER": "postgres",
                "VECTOR_DB_PROVIDER": "pgvector",
                "GRAPH_DATABASE_PROVIDER": "postgres_demo",
                "CACHE_BACKEND": "postgres",
                **{
                    f"{store}_{name}": value
                    for store in ("DB", "VECTOR_DB", "GRAPH_DATABASE")
                    for name, value in login.items()
                },
            }
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def vector_columns(settings):
    """How many there are, in all the databases that the cognee server has made."""

    def ask(database, query):
        psql = Path(os.environ["POSTGRES"], "bin/psql")
        login = ["-h", settings["DB_HOST"], "-p", settings["DB_PORT"], "-U", "cognee"]
        env = {"PGPASSWORD": settings["DB_PASSWORD"]}
        command = [psql, "-XAt", *login, "-d", database, "-c", query]
        return subprocess.check_output(command, env=env, text=True).split()

    databases = ask("postgres", "SELECT datname FROM pg_database WHERE NOT datistemplate")
    query = "SELECT table_name FROM information_schema.columns WHERE udt_name = 'vector'"
    return sum(len(ask(database, query)) for database in databases)
