sources += files(
  'charts.c', 'cpu.c', 'findings.c', 'incidents.c', 'leaks.c', 'memo.c', 'overloads.c', 'requests.c', 'rules.c', 'search.c',
  'thread-pool.c', 'wording.c', 'worse-processes.c', 'worse-routes.c',
)
sources += gnome.compile_resources('threshold-resources', '../../../data/findings/findings.gresource.xml',
  source_dir: '../../../data/findings',
  c_name: 'tl_thresholds',
  extra_args: '--manual-register',
)
