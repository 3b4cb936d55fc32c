sources += files('generated-methods.c', 'own-code.c')
sources += gnome.compile_resources('code-resources', '../../../../data/code/code.gresource.xml',
  source_dir: '../../../../data/code',
  c_name: 'tl_code',
  extra_args: '--manual-register',
)
