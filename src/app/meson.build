gtk = declare_dependency(
  dependencies: [dependency('gtk4', version: '>= 4.8'), dependency('libadwaita-1', version: '>= 1.2')],
  compile_args: [
    '-DGDK_VERSION_MIN_REQUIRED=GDK_VERSION_4_8',
    '-DGDK_VERSION_MAX_ALLOWED=GDK_VERSION_4_8',
    '-DADW_VERSION_MIN_REQUIRED=ADW_VERSION_1_2',
    '-DADW_VERSION_MAX_ALLOWED=ADW_VERSION_1_2',
  ],
)

fs = import('fs')
names = [
  'context-menu.c', 'destinations.c', 'dialogs.c', 'document.c', 'extension.c', 'help.c', 'job-bar.c', 'job.c',
  'library.c', 'main.c', 'manual.c', 'markdown.c', 'node.c', 'page.c', 'palette.c', 'preferences.c', 'recent.c',
  'sample.c', 'schema-list.c', 'schemas-window.c', 'settings.c', 'shortcuts.c', 'sidebar.c', 'stock-widgets.c',
  'symbol-path.c', 'tabs.c', 'tree-list.c', 'tree-row.c', 'tree.c', 'view.c', 'widgets.c', 'window-actions.c',
  'window.c',
  'chart/figures.c', 'chart/scatter-input.c', 'chart/scatter.c',
  'collect/collect-extension.c', 'collect/dialog.c', 'collect/form.c', 'collect/progress.c',
  'collect/provider-browser.c', 'collect/session-list.c', 'collect/sessions.c', 'collect/stop-moment.c',
  'collect/target-chooser.c',
  'events/column-picker.c', 'events/detail-pane.c', 'events/events-actions.c', 'events/events-boxes.c',
  'events/events-export.c', 'events/events-find.c', 'events/events-query.c', 'events/events-run.c',
  'events/events-saved.c', 'events/events-summary.c', 'events/events-table.c', 'events/events-timeline.c',
  'events/events-view.c', 'events/histogram-view.c', 'events/history-box.c', 'events/result.c', 'events/type-colors.c',
  'events/type-list.c',
  'gc/gc-view.c',
  'grid/grid-columns.c', 'grid/grid-copy.c', 'grid/grid-cursor.c', 'grid/grid-header.c', 'grid/grid-input.c',
  'grid/grid-menu.c', 'grid/grid-row.c', 'grid/grid-text.c', 'grid/grid.c', 'grid/selection.c', 'grid/table-rows.c',
  'grid/table-view.c', 'grid/tsv.c',
  'info/info-view.c', 'info/summary.c',
  'processes/processes-view.c',
  'requests/request-list.c', 'requests/request-pane.c', 'requests/requests-extension.c', 'requests/requests-query.c',
  'requests/requests-view.c', 'requests/tones.c', 'requests/waterfall.c',
  'sql/sql-view.c',
  'stacks/flame-view.c', 'stacks/stack-cells.c', 'stacks/stack-table.c', 'stacks/stacks-actions.c',
  'stacks/stacks-boxes.c', 'stacks/stacks-files.c', 'stacks/stacks-pages.c', 'stacks/stacks-presets.c',
  'stacks/stacks-settings.c', 'stacks/stacks-symbols.c', 'stacks/stacks-update.c', 'stacks/stacks-view.c',
  'timeline/area-actions.c', 'timeline/area-draw.c', 'timeline/area-export.c', 'timeline/area-input.c',
  'timeline/area-menu.c', 'timeline/area-names.c', 'timeline/area-pictures.c', 'timeline/area-range.c',
  'timeline/area-rows.c', 'timeline/area.c', 'timeline/painter.c', 'timeline/ruler.c', 'timeline/timeline-view.c',
]

# NAME/NAME-view.c defines tl_views_NAME (view.h), and NAME/NAME-extension.c tl_extension_NAME (extension.h).
views = []
extensions = []
foreach name : names
  folder = fs.parent(name)
  if name == folder / folder + '-view.c'
    views += 'TL_VIEWS(@0@)'.format(folder.underscorify())
  elif name == folder / folder + '-extension.c'
    extensions += 'TL_EXTENSION(@0@)'.format(folder.underscorify())
  endif
endforeach
configure_file(output: 'part-list.h', configuration: {'TL_ALL_VIEWS': ' '.join(views), 'TL_ALL_EXTENSIONS': ' '.join(extensions)})

resource_names = [
  'CONTRIBUTING.md',
  'data/icons/org.tracelark.Tracelark-symbolic.svg', 'data/icons/org.tracelark.Tracelark.svg',
  'data/sample/sample.tlark',
  'docs/activities.md', 'docs/architecture.md', 'docs/collecting.md', 'docs/command-line.md', 'docs/events.md',
  'docs/format.md', 'docs/formats.md', 'docs/from-perfview.md', 'docs/installing.md', 'docs/layouts.md',
  'docs/limits.md', 'docs/performance.md', 'docs/queries.md', 'docs/requests.md', 'docs/rights.md',
  'docs/scheduling.md', 'docs/schemas.md',
  'docs/sql.md', 'docs/stacks.md', 'docs/symbols.md', 'docs/timeline.md', 'docs/window.md', 'docs/windows.md',
  'docs/images/events.png', 'docs/images/main.png', 'docs/images/requests.png', 'docs/images/stacks.png',
  'docs/images/timeline-dark.png', 'docs/images/timeline-light.png', 'docs/images/timeline.png',
  'ui/chart.css', 'ui/collect-dialog.ui', 'ui/collect-form.ui', 'ui/collect-header.ui', 'ui/collect-progress.ui',
  'ui/collect-providers.ui', 'ui/collect-target.ui', 'ui/collect.css', 'ui/events-columns.ui', 'ui/events-detail.ui',
  'ui/events-dump.ui', 'ui/events-menus.ui', 'ui/events-types.ui', 'ui/events-view.ui', 'ui/events.css',
  'ui/gc-view.ui', 'ui/grid-table-view.ui', 'ui/grid.css', 'ui/info-view.css', 'ui/info-view.ui', 'ui/manual.css',
  'ui/manual.ui', 'ui/page.ui', 'ui/preferences.ui', 'ui/requests-pane.ui', 'ui/requests-view.ui', 'ui/requests.css',
  'ui/schemas-window.ui', 'ui/sidebar.ui', 'ui/sql-view.ui', 'ui/stacks-view.ui', 'ui/stacks.css',
  'ui/timeline-view.ui', 'ui/timeline.css', 'ui/window.css', 'ui/window.ui',
  'ui/icons/tl-any-stacks-symbolic.svg', 'ui/icons/tl-archive-symbolic.svg', 'ui/icons/tl-cpu-stacks-symbolic.svg',
  'ui/icons/tl-events-symbolic.svg', 'ui/icons/tl-gc-symbolic.svg', 'ui/icons/tl-group-symbolic.svg',
  'ui/icons/tl-info-symbolic.svg', 'ui/icons/tl-processes-symbolic.svg', 'ui/icons/tl-requests-symbolic.svg',
  'ui/icons/tl-sidebar-symbolic.svg', 'ui/icons/tl-sql-symbolic.svg', 'ui/icons/tl-thread-time-stacks-symbolic.svg',
  'ui/icons/tl-timeline-symbolic.svg', 'ui/icons/tl-trace-symbolic.svg', 'ui/icons/tl-zoom-selection-symbolic.svg',
]
entries = []
foreach name : resource_names
  if name.endswith('.svg')
    entries += '<file alias="icons/scalable/actions/@0@">@1@</file>'.format(fs.name(name), name)
  elif name.endswith('.md')
    entries += '<file compressed="true" alias="docs/@0@">@1@</file>'.format(fs.name(name), name)
  else
    entries += '<file>@0@</file>'.format(name)
  endif
endforeach
resources = gnome.compile_resources('resources',
  configure_file(input: 'resources.xml.in', output: 'resources.xml', configuration: {'FILES': '\n'.join(entries)}),
  source_dir: meson.project_source_root(),
  c_name: 'tl_app',
)

app = executable('tracelark', files(names), resources, dependencies: [core, gtk, dependency('md4c')], install: true)
