# Each target sets up what it needs in this folder, uv included.
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)
BIN := $(CURDIR)/.venv/bin
PYTHON ?= >=3.11
BENCH_DIR ?= .bench
# Airflow and Prefect conflict, so each orchestrator has an environment of its own.
EXTRAS := apprise avro azure bigquery clickhouse databricks delta gcs iceberg mysql postgres s3 \
	snowflake spark trino web
# CI runs these with the newest dependencies, and `make thorough` also with the oldest.
MANY_EXAMPLES := anomaly backtest fuzz_readers fuzz_suites properties prove real_files suggest
SLOWEST ?= 15
PYTEST := -q --durations=$(SLOWEST) $(if $(SEED),--hypothesis-seed=$(SEED))
INSTALL := $(UV) pip install --quiet
# Tests start many processes, and each would otherwise compile all that it imports again.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(BIN):$(abspath $(dir $(UV))):$(PATH)

.PHONY: demo test test-long test-environments thorough quick lint test-floors test-airflow test-prefect test-dagster bench docs picture constraints

demo: .venv/.core
	@sh examples/demo.sh

test: test-environments
	$(BIN)/pytest $(PYTEST) -n auto -m "not long"

# All that would take `make test` past 8 minutes.
test-long: test-environments
	$(BIN)/pytest $(PYTEST) -n auto -m long
	$(MAKE) --jobs=3 --output-sync test-airflow test-prefect test-dagster

test-environments: .venv/.dev .venv-dbt/.ready .venv-fakesnow/.ready .venv-openmetadata/.ready

test-airflow: .venv-airflow/.ready
	.venv-airflow/bin/pytest -q --durations=$(SLOWEST) tests/integrations/airflow

test-prefect: .venv-prefect/.ready
	.venv-prefect/bin/pytest -q --durations=$(SLOWEST) tests/integrations/prefect

test-dagster: .venv-dagster/.ready
	.venv-dagster/bin/pytest -q --durations=$(SLOWEST) tests/integrations/dagster

# The tests of CI with many more examples, from a new seed. `make thorough SEED=N` repeats a run.
thorough:
	seed=$${SEED:-$$(date +%s)} && echo "SEED=$$seed" && THOROUGH=1 SEED=$$seed \
		$(MAKE) test test-long test-floors

quick: .venv/.dev
	$(BIN)/pytest -q -n auto -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The oldest version of each dependency that pyproject.toml admits. No extra is installed there.
test-floors: | $(UV)
	$(UV) venv --quiet --clear --python '$(PYTHON)' .venv-floors
	$(UV) pip install --quiet --python .venv-floors --resolution lowest-direct -e . --group test
	.venv-floors/bin/pytest $(PYTEST) -n auto -m "not slow" \
		--ignore tests/sources/test_delta_partitions.py \
		$(if $(THOROUGH),,$(MANY_EXAMPLES:%=--ignore-glob "*/test_%.py"))

bench: .venv/.dev .venv-airflow/.ready
	$(BIN)/python benchmarks/targets.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/single_pass.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/scale.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/nested_events.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/ledger.py
	$(BIN)/python benchmarks/pipeline.py
	$(BIN)/python benchmarks/pipeline_status.py
	$(BIN)/python benchmarks/holding.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/web.py
	$(BIN)/python benchmarks/drift.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/suggest_speed.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/monitor_speed.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/prove.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/in_postgres.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/in_mysql.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/in_clickhouse.py --work $(BENCH_DIR)
	$(BIN)/python benchmarks/in_spark.py --work $(BENCH_DIR)
	.venv-airflow/bin/python benchmarks/airflow_import.py

docs: .venv/.core
	$(BIN)/python scripts/generate_docs.py

picture: .venv/.dev
	$(BIN)/python scripts/picture.py
	$(BIN)/python scripts/review_picture.py

constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate pyproject.toml $(EXTRAS:%=--extra %) --group test --group services --group lint \
		-o constraints.txt
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate tests/environments/dbt.in -o tests/environments/dbt.txt
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate tests/environments/fakesnow.in -o tests/environments/fakesnow.txt
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate pyproject.toml tests/environments/airflow.in -o tests/environments/airflow.txt
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate pyproject.toml --extra prefect tests/environments/prefect.in \
		-o tests/environments/prefect.txt
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --no-header \
		--no-annotate pyproject.toml --extra dagster tests/environments/dagster.in \
		-o tests/environments/dagster.txt

.venv/.core: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '$(PYTHON)' .venv
	$(INSTALL) --compile-bytecode --python .venv -c constraints.txt -e .
	@touch $@

.venv/.dev: .venv/.core
	$(INSTALL) --python .venv -c constraints.txt -r pyproject.toml $(EXTRAS:%=--extra %) \
		--group test --group services --group lint
	@touch $@

# dbt gives the verdicts that imported suites are held to. Its pins stay apart from dqgate's.
.venv-dbt/.ready: tests/environments/dbt.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '$(PYTHON)' .venv-dbt
	$(INSTALL) --python .venv-dbt -c $< -r tests/environments/dbt.in
	@touch $@

# fakesnow answers Snowflake's connector. Its pins stay apart from dqgate's.
.venv-fakesnow/.ready: tests/environments/fakesnow.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '$(PYTHON)' .venv-fakesnow
	$(INSTALL) --python .venv-fakesnow -c $< -r tests/environments/fakesnow.in
	@touch $@

.venv-prefect/.ready: pyproject.toml tests/environments/prefect.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '$(PYTHON)' .venv-prefect
	$(INSTALL) --python .venv-prefect -c tests/environments/prefect.txt -e '.[prefect]' \
		-r tests/environments/prefect.in
	@touch $@

.venv-dagster/.ready: pyproject.toml tests/environments/dagster.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '$(PYTHON)' .venv-dagster
	$(INSTALL) --python .venv-dagster -c tests/environments/dagster.txt -e '.[dagster]' \
		-r tests/environments/dagster.in
	@touch $@

.venv-airflow/.ready: pyproject.toml tests/environments/airflow.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python '$(PYTHON)' .venv-airflow
	$(INSTALL) --python .venv-airflow -c tests/environments/airflow.txt \
		-r tests/environments/airflow.in -e .
	@touch $@

# OpenMetadata's models judge what dqgate sends. The tests load them from this folder.
.venv-openmetadata/.ready: tests/environments/openmetadata.txt | .venv/.core
	$(UV) pip install --quiet --python .venv --no-deps --target .venv-openmetadata -r $<
	@touch $@

.tools/bin/uv:
	python3 -m pip install --quiet --target .tools uv \
		|| { python3 -m venv .tools && .tools/bin/pip install --quiet uv; }
