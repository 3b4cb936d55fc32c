subdir('layouts')
subdir('privacy')
subdir('profiles')

configure_file(
  input: app_id + '.policy.in',
  output: app_id + '.policy',
  configuration: {'libexecdir': prefix / get_option('libexecdir')},
  install: true,
  install_dir: get_option('datadir') / 'polkit-1/actions',
)

install_data('tracelark-cli.bash', rename: 'tracelark-cli', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('tracelark-recorder@.service', install_dir: docdir / 'examples')
install_subdir('sample', strip_directory: true, install_dir: docdir / 'examples')

if not get_option('gui')
  subdir_done()
endif

datadir = get_option('datadir')

desktop_file = i18n.merge_file(
  input: app_id + '.desktop.in',
  output: app_id + '.desktop',
  type: 'desktop',
  po_dir: '../po',
  install: true,
  install_dir: datadir / 'applications',
)
metainfo_file = i18n.merge_file(
  input: app_id + '.metainfo.xml.in',
  output: app_id + '.metainfo.xml',
  po_dir: '../po',
  install: true,
  install_dir: datadir / 'metainfo',
)
install_data(app_id + '.mime.xml', rename: app_id + '.xml', install_dir: datadir / 'mime/packages')
install_data('icons' / app_id + '.svg', install_dir: datadir / 'icons/hicolor/scalable/apps')
install_data('icons' / app_id + '-symbolic.svg', install_dir: datadir / 'icons/hicolor/symbolic/apps')
install_data(app_id + '.gschema.xml', install_dir: datadir / 'glib-2.0/schemas')
# For the program to run from the build folder.
compiled_schemas = gnome.compile_schemas(depend_files: app_id + '.gschema.xml')
meson.add_install_script('update-databases', datadir)
