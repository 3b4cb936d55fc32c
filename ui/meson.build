# Built into the window by src/app.
ui_names = [
  'chart.css', 'collect-dialog.ui', 'collect-form.ui', 'collect-header.ui', 'collect-progress.ui',
  'collect-providers.ui', 'collect-target.ui', 'collect.css', 'default-view.ui',
  'events-columns.ui', 'events-detail.ui', 'events-dump.ui',
  'events-menus.ui', 'events-types.ui', 'events-view.ui', 'events.css', 'gc-view.ui', 'grid-table-view.ui', 'grid.css',
  'info-view.css', 'info-view.ui', 'manual.css', 'manual.ui', 'page.ui', 'preferences.ui', 'requests-pane.ui',
  'requests-view.ui', 'requests.css', 'schemas-window.ui', 'sidebar.ui', 'sql-view.ui', 'stacks-view.ui', 'stacks.css',
  'timeline-view.ui', 'timeline.css', 'window.css', 'window.ui',
  'overview-view.css', 'overview-view.ui', 'icons/tl-overview-symbolic.svg',
  'icons/tl-any-stacks-symbolic.svg', 'icons/tl-archive-symbolic.svg', 'icons/tl-cpu-stacks-symbolic.svg',
  'icons/tl-events-symbolic.svg', 'icons/tl-gc-symbolic.svg', 'icons/tl-group-symbolic.svg',
  'icons/tl-info-symbolic.svg', 'icons/tl-processes-symbolic.svg', 'icons/tl-requests-symbolic.svg',
  'icons/tl-sidebar-symbolic.svg', 'icons/tl-sql-symbolic.svg', 'icons/tl-thread-time-stacks-symbolic.svg',
  'icons/tl-timeline-symbolic.svg', 'icons/tl-trace-symbolic.svg', 'icons/tl-zoom-selection-symbolic.svg',
  'icons/tl-allocations-symbolic.svg', 'icons/tl-jit-symbolic.svg', 'icons/tl-locks-symbolic.svg',
  'icons/tl-modules-symbolic.svg',
  'icons/tl-exceptions-symbolic.svg', 'icons/tl-table-symbolic.svg', 'icons/tl-threads-symbolic.svg',
]
