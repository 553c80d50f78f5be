PYTHON ?= python3
BIN := .venv/bin
TOOLS := $(BIN)/.tools
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
CORES ?= $(shell getconf _NPROCESSORS_ONLN)
PYTEST := $(BIN)/pytest --maxprocesses 12
# These type into the agents' own screens. They go last, so that they make no other test's hook late.
TYPED := $(patsubst %,tests/hosts/test_real_%.py,conversations rules consent)
# Or every test worker would compile all the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo tools test test-load test-oldest-server test-postgres test-systemd test-installed test-all test-oldest wheels lint bench fit soak constraints

install:  ## set up the service and the hooks, and check that recall works
	@rm -f build/hook  # the compiled shim of 0.2.0; first, as it cannot work with today's hook.py
	@$(MAKE) --silent .venv
	$(BIN)/cognee-memd setup --yes

demo: .venv  ## play three sessions in a temporary home
	@$(BIN)/python -m cognee_memd.demo

# A test spends much of its time waiting, so there are more workers than cores.
test: $(TOOLS)  ## needs no key, no network and no agent
	$(PYTEST) -n $$((2 * $(CORES))) --dist worksteal

test-load: $(TOOLS)  ## apart from the rest, whose hooks they would make late
	$(PYTEST) -n $(CORES) --maxschedchunk 1 -m load

# test-hosts, test-server, test-model, test-browser, test-release: each installs what it runs
test-%: $(TOOLS)
	$(PYTEST) -n $$(($(CORES) + 1)) --dist loadgroup -m $*

test-oldest-server: $(TOOLS)  ## cognee 1.5.4, a second download of 1.3 GB; not in .ci/run
	$(PYTEST) -m oldest_server

POSTGRES ?= .cache/postgres
test-postgres: $(TOOLS)  ## a lesson's way to a teammate, on PostgreSQL with pgvector; needs micromamba; not in .ci/run
	test -x $(POSTGRES)/bin/postgres || micromamba create --yes --quiet --prefix $(abspath $(POSTGRES)) --channel conda-forge postgresql pgvector
	POSTGRES=$(abspath $(POSTGRES)) $(PYTEST) -m postgres tests/server/test_real_lessons.py

test-systemd: $(TOOLS)  ## the units under a real `systemd --user`; needs root; not in .ci/run
	tests/platforms/systemd.sh $(BIN)/pytest tests/platforms/under_systemd.py

test-installed: $(TOOLS)  ## those five in one run, so that one works while another waits
	$(PYTEST) -n $$(($(CORES) + 1)) --dist loadgroup $(addprefix --ignore ,$(TYPED)) \
	  -m 'hosts or server or model or browser or release'
	$(PYTEST) -n $(CORES) -m hosts $(TYPED)

test-all: test test-load test-installed

OLDEST := .cache/oldest
test-oldest: $(TOOLS)  ## the lowest versions, SQLite 3.34, no onnxruntime; needs micromamba
	$(BIN)/python -m tests.platforms.oldest $(OLDEST)
	$(OLDEST)/bin/pytest -m model tests/ranking/test_description.py tests/ranking/test_model.py
	$(BIN)/uv pip uninstall --quiet --python $(OLDEST)/bin/python onnxruntime
	$(OLDEST)/bin/pytest --maxprocesses 12 -n $$((2 * $(CORES))) --dist worksteal

wheels: $(TOOLS)  ## the resolver finds wheels for each supported platform and Python
	$(BIN)/python -m tests.platforms.wheels

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(TOOLS)  ## every table in docs/measurements.md; ONLY=hooks picks one
	$(BIN)/python -m tests.bench $(ONLY)

fit: $(TOOLS)  ## fit the weights of recall again; needs the sessions in ../shared
	$(BIN)/python -m tests.fitting

soak: $(TOOLS)  ## the crash test and the WAL test, in full
	$(BIN)/python -m tests.faults.soak
	$(BIN)/python -m tests.faults.readers

# A pin gets a marker if some platform has no wheel of that version; `make wheels` finds them.
# So does one that needs a later Python than 3.11.0, which a test finds.
constraints: $(TOOLS)
	{ head -1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } | sed -E \
	  -e "/^(cryptography|onnxruntime)==/s/$$/; sys_platform == 'linux'/" \
	  -e "/^(bracex|wcmatch)==/s/$$/; python_full_version >= '3.11.5'/" \
	  -e "/^numpy==/s/$$/; python_version < '3.15'/" > constraints.new
	mv constraints.new constraints.txt

# Only what the product needs.
.venv: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: try make PYTHON=python3.12")'
	@echo "Building .venv ..."
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP_INSTALL) --editable . || { touch -t 200001010000 .venv; exit 1; }
	@touch .venv

tools: $(TOOLS)  ## add pytest, the linters and uv to .venv; each target that needs them does this

$(TOOLS): pyproject.toml constraints.txt | .venv
	@echo "Adding the development tools to .venv ..."
	@$(PIP_INSTALL) --editable '.[dev]'
	@touch $@
