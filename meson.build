project('tracelark', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.63',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'b_staticpic=false'],
)

app_id = 'org.tracelark.Tracelark'
prefix = get_option('prefix')
docdir = get_option('datadir') / 'doc/tracelark'
cc = meson.get_compiler('c')
gnome = import('gnome')
i18n = import('i18n')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPCRE2_CODE_UNIT_WIDTH=8',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  cc.get_supported_arguments(
    '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wshadow', '-Wmissing-prototypes',
    '-Wstrict-prototypes', '-Wformat=2', '-Wvla', '-Wundef', '-Werror=implicit-function-declaration',
    '-Werror=deprecated-declarations', '-ftree-vectorize',
  ),
  language: 'c',
)

config = configuration_data()
config.set_quoted('TL_APP_ID', app_id)
config.set_quoted('TL_VERSION', meson.project_version())
config.set_quoted('TL_BINDIR', prefix / get_option('bindir'))
config.set_quoted('TL_DATADIR', prefix / get_option('datadir'))
config.set_quoted('TL_LIBEXECDIR', prefix / get_option('libexecdir'))
config.set_quoted('TL_LOCALEDIR', prefix / get_option('localedir'))
config.set_quoted('TL_SCHEMADIR', prefix / get_option('datadir') / 'glib-2.0/schemas')
config.set_quoted('GETTEXT_PACKAGE', 'tracelark')
configure_file(output: 'config.h', configuration: config)

includes = include_directories('.', 'src')

subdir('data')
subdir('ui')
subdir('src')
if get_option('gui')
  subdir('po')
endif
subdir('data/man')
if get_option('tests')
  subdir('tests')
endif

install_subdir('docs', strip_directory: true, install_dir: docdir)
