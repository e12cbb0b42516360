"""The nodes. The only package that imports rclpy."""
