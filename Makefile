# Traffic stays on this machine, so that nothing started here can reach a real arm.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export GZ_IP := 127.0.0.1
# The matrices are tiny, and spinning threads would take the cores from the tests that run in real time.
export OMP_NUM_THREADS ?= 1

PYTHON_VERSION := $(shell cat .python-version)
# Asked from another folder, since here pyenv would look for the version in .python-version, and may not have it.
PYTHON ?= $(shell cd / && python3 -c 'import sys; print(sys.executable)')
# uv installs the packages, and fetches Python if that version is missing.
OWN_UV := .venv-uv/bin/uv
UV ?= $(or $(shell command -v uv),$(OWN_UV))
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# With an older sqlite, Gazebo's physics does not load.
GAZEBO := python=$(PYTHON_VERSION) pip gz-sim=10.1 gz-sim-python gz-math-python 'sqlite>=3.45'

ifdef ROS_DISTRO
# A sourced ROS brings its own rclpy, built for the system's Python and NumPy. The rclpy wheels must never meet it.
VENV := .venv-$(ROS_DISTRO)
VENV_OPTIONS = --python '$(PYTHON)' --system-site-packages --allow-existing
FOR_NODES = --editable . numpy==$(shell '$(PYTHON)' -c 'import numpy; print(numpy.__version__)')
else
VENV := .venv
VENV_OPTIONS := --python $(PYTHON_VERSION) --clear
FOR_NODES := --editable '.[ros]'
endif

INSTALL = $(UV) pip install --quiet --compile-bytecode --python $(@D)/bin/python $(FOR_NODES)
COMPILE_KERNELS = $(@D)/bin/python -m apg_ros.reach.warm_up && $(@D)/bin/python -m apg_ros.perception.warm_up

define install_extras
$(INSTALL) --editable '.[bench,experiments,test]'
@PATH='$(abspath $(@D))/bin':"$$PATH" $(INSTALL) --editable '.[lander]' --no-build-isolation-package box2d-py \
	|| echo "Box2D did not build; it needs a C++ compiler. Only 'apg reproduce lunar-lander' will be missing."
endef

.PHONY: play demo test test-gazebo lint setup setup-nodes setup-gazebo

demo: setup-nodes
	$(VENV)/bin/apg demo --out out/demo

play: setup-nodes
	$(VENV)/bin/apg play

# Tests that run in real time have the machine to themselves. The others take every core.
test: setup
	$(VENV)/bin/python -m pytest -m 'not realtime' --numprocesses auto --maxprocesses 8
	$(VENV)/bin/python -m pytest -m realtime

test-gazebo: setup-gazebo
	CI=true APG_REQUIRE_GAZEBO=true .venv-gazebo/bin/python -m pytest test/backends/test_gazebo.py

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/python -m mypy

setup-nodes: $(VENV)/.nodes
setup: $(VENV)/.extras

$(OWN_UV):
	@'$(PYTHON)' -m venv .venv-uv && .venv-uv/bin/python -m pip install --quiet uv \
		|| { echo "uv could not be installed. Install it yourself (pipx install uv), and run make again."; exit 1; }

$(VENV)/.python-$(PYTHON_VERSION): | $(filter $(OWN_UV),$(UV))
	@$(UV) venv --quiet --seed $(VENV_OPTIONS) $(VENV) \
		|| { echo "Install Python $(PYTHON_VERSION) (uv python install $(PYTHON_VERSION)), and run make again."; exit 1; }
	@touch $@

$(VENV)/.nodes: setup.py $(VENV)/.python-$(PYTHON_VERSION)
	@echo 'Installing into $(VENV). The first time, this takes a few minutes.'
	$(INSTALL)
	$(COMPILE_KERNELS)
	@touch $@

$(VENV)/.extras: $(VENV)/.nodes
	$(install_extras)
	@touch $@

ifdef ROS_DISTRO
setup-gazebo:
	$(error ROS is sourced, and has a Gazebo of its own: see docs/gazebo.md. For conda-forge's, use a shell without ROS)
else
setup-gazebo: .venv-gazebo/.extras
endif

.venv-gazebo/.python-$(PYTHON_VERSION): | $(filter $(OWN_UV),$(UV))
	$(if $(CONDA),,$(error Gazebo comes from conda-forge: install micromamba, mamba or conda, or set CONDA to its path))
	rm -rf .venv-gazebo
	$(CONDA) create --yes --quiet --prefix '$(CURDIR)/.venv-gazebo' --override-channels --channel conda-forge $(GAZEBO)
	@touch $@

.venv-gazebo/.extras: export PYTHONNOUSERSITE := 1
.venv-gazebo/.extras: setup.py .venv-gazebo/.python-$(PYTHON_VERSION)
	$(install_extras)
	$(COMPILE_KERNELS)
	@touch $@
