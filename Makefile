# Each target sets up what it needs in .venv. ARGS goes to the command: make demo ARGS=--json

PYTHON ?= python3
VENV ?= .venv
INSTALL = $(VENV)/bin/uv pip install --quiet --compile-bytecode --python $(VENV)/bin/python

# The CUDA extra for this machine's GPU, if any. CUDA 13 needs driver 580 and a Turing GPU or later.
CUDA ?= $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null \
	| awk -F', ' 'NR == 1 && NF == 2 { print ($$1 + 0 >= 580 && $$2 + 0 >= 7.5) ? "cuda13" : "cuda12" }')

ifdef ROS_DISTRO
# Use the sourced ROS, under the Python and the major version of NumPy that it was built for.
VENV_OPTIONS = --system-site-packages
PINS = $(shell $(PYTHON) -c 'import numpy; print("numpy==%s.*" % numpy.__version__[0])')
else
ROS = ros
MESSAGES = $(VENV)/.messages
endif

.PHONY: setup demo test lint bench

setup: $(VENV)/.setup-$(or $(ROS_DISTRO),wheels)

demo: setup
	$(VENV)/bin/mppi demo $(ARGS)

test: $(VENV)/.test $(MESSAGES)
	$(VENV)/bin/pytest $(ARGS)

lint: $(VENV)/.test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

bench: $(VENV)/.bench
	$(VENV)/bin/python bench/speed.py $(ARGS)

$(VENV)/bin/uv:
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(VENV)/bin/pip install --quiet --ignore-installed uv

# $(call extras,a b) installs the checkout with those extras and the ones that this machine needs.
extras = $(INSTALL) --editable . --requirements setup.py \
	$(addprefix --extra ,$(ROS) $(CUDA) $(1)) $(PINS:%='%')

$(VENV)/.setup-%: setup.py | $(VENV)/bin/uv
	$(call extras)
	touch $@

# The kernels are compiled to PTX in the tests, which takes CUDA's compiler but no GPU.
$(VENV)/.test: setup.py | setup
	$(call extras,test dev $(if $(CUDA),,cuda13))
	touch $@

$(VENV)/.messages: test/generate_messages.sh | setup
	test/generate_messages.sh $(VENV)
	touch $@

$(VENV)/.bench: setup.py | setup
	$(call extras,bench) $(CUDA:%='jax[%]')
	touch $@
