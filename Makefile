PYTHON ?= python3
TASKS := lab test test-slow lint notebooks mutants

.PHONY: $(TASKS)
$(TASKS):
	@$(PYTHON) tasks.py $@ $(ARGS)
