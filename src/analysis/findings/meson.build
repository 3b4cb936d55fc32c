sources += files('charts.c', 'findings.c', 'rules.c', 'search.c')
sources += files('leaks.c', 'worse-processes.c', 'worse-routes.c')
sources += gnome.compile_resources('threshold-resources', '../../../data/findings/findings.gresource.xml',
  source_dir: '../../../data/findings',
  c_name: 'tl_thresholds',
  extra_args: '--manual-register',
)
sources += files('incidents.c', 'overloads.c')
