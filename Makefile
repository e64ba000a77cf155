PYTHON ?= python3
TASKS := lab explain test test-slow lint notebooks mutants bench conformance site bundle

.PHONY: $(TASKS)
$(TASKS):
	@$(PYTHON) tasks.py $@ $(ARGS)
