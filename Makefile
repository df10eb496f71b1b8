# Traffic stays on this machine, so that nothing started here can reach a real arm.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export GZ_IP := 127.0.0.1

PYTHON ?= python3
# The release that the tests run with. Any in setup.py's range will do: make setup TORCH=torch
TORCH ?= torch==2.13.0

.PHONY: demo test lint setup

demo: setup
	.venv/bin/apg demo --out out/demo

test: setup
	.venv/bin/python -m pytest

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

setup: .venv/.ready

.venv/.ready: setup.py
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --upgrade pip
	.venv/bin/python -m pip install --quiet '$(TORCH)' --editable '.[ros,bench,experiments,test]'
	.venv/bin/python -m apg_ros.reach.warm_up
	touch $@
