import sys

from apg_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
