if meson.can_run_host_binaries()
  custom_target(
    input: 'tracelark-cli.1.in',
    output: 'tracelark-cli.1',
    command: [find_program('python3'), files('../../build-aux/write-reference.py'), cli, '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif
install_man('tracelark-fleet.1')
if get_option('gui')
  install_man('tracelark.1')
endif
