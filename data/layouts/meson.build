layout_resources = gnome.compile_resources('layout-resources', 'layouts.gresource.xml',
  c_name: 'tl_layouts',
  extra_args: '--manual-register',
)
