"""The physical arm, through Kinova's ``kortex_api``. Nothing here imports ROS."""
