install_data('tracelark-fleet', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
