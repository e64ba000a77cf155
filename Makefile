PYTHON ?= python3
TASKS := lab explain test test-slow lint notebooks mutants site bundle hub

.PHONY: $(TASKS)
$(TASKS):
	@$(PYTHON) tasks.py $@ $(ARGS)
