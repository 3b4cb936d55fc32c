sources = files('binder.c', 'bindings.c', 'coverage.c', 'pair-rules.c', 'pairer.c', 'stretch.c', 'thread-ids.c', 'walk.c')
sources += gnome.compile_resources('binding-resources', '../../data/bindings/bindings.gresource.xml',
  source_dir: '../../data/bindings',
  c_name: 'tl_bindings',
  extra_args: '--manual-register',
)
