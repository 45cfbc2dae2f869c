"""What has to be known of the unchanged code before anything is paid for."""
