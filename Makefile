PYTHON ?= python3
BIN := .venv/bin
CORES ?= $(shell getconf _NPROCESSORS_ONLN)
PYTEST := $(BIN)/pytest --maxprocesses 12
# These type into the agents' own screens. They go last, so that they make no other test's hook late.
TYPED := $(patsubst %,tests/hosts/test_real_%.py,conversations rules consent)
# Or every test worker would compile all the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-load test-oldest-server test-postgres test-installed test-all test-oldest wheels lint bench fit soak constraints

install:  ## set up the service and the hooks, and check that recall works
	@rm -f build/hook  # the compiled shim of 0.2.0; first, as it cannot work with today's hook.py
	@$(MAKE) --silent .venv
	$(BIN)/cognee-memd setup --yes

demo: .venv  ## play three sessions in a temporary home
	@$(BIN)/python -m cognee_memd.demo

# A test spends much of its time waiting, so there are more workers than cores.
test: .venv  ## needs no key, no network and no agent
	$(PYTEST) -n $$((2 * $(CORES))) --dist worksteal

test-load: .venv  ## apart from the rest, whose hooks they would make late
	$(PYTEST) -n $(CORES) --maxschedchunk 1 -m load

# test-hosts, test-server, test-model, test-browser, test-release: each installs what it runs
test-%: .venv
	$(PYTEST) -n $$(($(CORES) + 1)) --dist loadgroup -m $*

test-oldest-server: .venv  ## cognee 1.5.4, a second download of 1.3 GB; not in .ci/run
	$(PYTEST) -m oldest_server

POSTGRES ?= .cache/postgres
test-postgres: .venv  ## a lesson's way to a teammate, on PostgreSQL with pgvector; needs micromamba; not in .ci/run
	test -x $(POSTGRES)/bin/postgres || micromamba create --yes --quiet --prefix $(abspath $(POSTGRES)) --channel conda-forge postgresql pgvector
	POSTGRES=$(abspath $(POSTGRES)) $(PYTEST) -m postgres tests/server/test_real_lessons.py

test-installed: .venv  ## those five in one run, so that one works while another waits
	$(PYTEST) -n $$(($(CORES) + 1)) --dist loadgroup $(addprefix --ignore ,$(TYPED)) \
	  -m 'hosts or server or model or browser or release'
	$(PYTEST) -n $(CORES) -m hosts $(TYPED)

test-all: test test-load test-installed

OLDEST := .cache/oldest
test-oldest: .venv  ## the lowest versions, SQLite 3.34, no onnxruntime; needs micromamba
	$(BIN)/python -m tests.platforms.oldest $(OLDEST)
	$(OLDEST)/bin/pytest -m model tests/ranking/test_description.py tests/ranking/test_model.py
	$(BIN)/uv pip uninstall --quiet --python $(OLDEST)/bin/python onnxruntime
	$(OLDEST)/bin/pytest --maxprocesses 12 -n $$((2 * $(CORES))) --dist worksteal

wheels: .venv  ## the resolver finds wheels for each supported platform and Python
	$(BIN)/python -m tests.platforms.wheels

lint: .venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv  ## every table in docs/benchmarks.md; ONLY=hooks picks one
	$(BIN)/python -m tests.bench $(ONLY)

fit: .venv  ## fit the weights of recall again; needs the sessions in ../shared
	$(BIN)/python -m tests.fitting

soak: .venv  ## the crash test and the WAL test, in full
	$(BIN)/python -m tests.faults.soak
	$(BIN)/python -m tests.faults.readers

# A pin gets a marker if some platform has no wheel of that version; `make wheels` finds them.
constraints: .venv
	{ head -1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } | sed -E \
	  -e "/^(cryptography|onnxruntime)==/s/$$/; sys_platform == 'linux'/" \
	  -e "/^numpy==/s/$$/; python_version < '3.15'/" > constraints.new
	mv constraints.new constraints.txt

.venv: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: try make PYTHON=python3.12")'
	@echo "Building .venv ..."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]' || { touch -t 200001010000 .venv; exit 1; }
	@touch .venv
