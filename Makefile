# Traffic stays on this machine, so that nothing started here can reach a real arm.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export GZ_IP := 127.0.0.1
# The matrices are tiny, and spinning threads would take the cores from the tests that run in real time.
export OMP_NUM_THREADS ?= 1

PYTHON ?= python3
# The release that the tests run with. Any in setup.py's range will do: make setup TORCH=torch
TORCH ?= torch==2.13.0
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
# With an older sqlite, Gazebo's physics does not load.
GAZEBO := python=3.11 pip gz-sim=10.1 gz-sim-python 'sqlite>=3.45'
EXTRAS := bench,experiments,test

ifdef ROS_DISTRO
# A sourced ROS brings its own rclpy, built for the system's NumPy. The rclpy wheels must never meet it.
VENV := .venv-$(ROS_DISTRO)
VENV_OPTIONS := --system-site-packages
PACKAGES = --editable '.[$(EXTRAS)]' numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')
else
VENV := .venv
PACKAGES := --editable '.[ros,$(EXTRAS)]'
endif

define install
$(@D)/bin/python -m pip install --quiet '$(TORCH)' $(PACKAGES)
$(@D)/bin/python -m apg_ros.reach.warm_up
touch $@
endef

.PHONY: demo test test-gazebo lint setup setup-gazebo

demo: setup
	$(VENV)/bin/apg demo --out out/demo

test: setup
	$(VENV)/bin/python -m pytest

test-gazebo: setup-gazebo
	CI=true APG_REQUIRE_GAZEBO=true .venv-gazebo/bin/python -m pytest test/test_gazebo*.py

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/python -m mypy

setup: $(VENV)/.ready

$(VENV)/.ready: setup.py
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(VENV)/bin/python -m pip install --quiet --upgrade pip
	$(install)

ifdef ROS_DISTRO
setup-gazebo:
	$(error ROS is sourced, and has a Gazebo of its own: see docs/gazebo.md. For conda-forge's, use a shell without ROS)
else
setup-gazebo: .venv-gazebo/.ready
endif

.venv-gazebo/.ready: export PYTHONNOUSERSITE := 1
.venv-gazebo/.ready: setup.py .venv-gazebo/.created
	$(install)

.venv-gazebo/.created:
	$(if $(CONDA),,$(error Gazebo comes from conda-forge: install micromamba, mamba or conda, or set CONDA to its path))
	rm -rf .venv-gazebo
	$(CONDA) create --yes --quiet --prefix '$(CURDIR)/.venv-gazebo' --override-channels --channel conda-forge $(GAZEBO)
	touch $@
