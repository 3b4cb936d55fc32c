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
app_sources = files(
  'document.c', 'filter-parts.c', 'job.c', 'paths.c', 'schema-list.c', 'settings-migration.c', 'settings.c',
  'symbol-path.c', 'view-list.c', 'view.c',
)

# A folder adds its sources, and says whether it defines tl_views_NAME (view-list.h) or tl_extension_NAME (extension.h).
views = []
extensions = []
foreach folder : [
  'chart', 'collect', 'compare', 'events', 'gc', 'grid', 'heap', 'info', 'investigation', 'manual', 'overview',
  'requests', 'export', 'shell', 'sidebar', 'sql', 'stacks', 'table', 'timeline', 'widgets',
]
  subdir(folder)
endforeach
configure_file(output: 'part-list.h', configuration: {'TL_ALL_VIEWS': ' '.join(views), 'TL_ALL_EXTENSIONS': ' '.join(extensions)})

resource_names = [
  'data/icons/org.tracelark.Tracelark-symbolic.svg', 'data/icons/org.tracelark.Tracelark.svg',
  'data/sample/sample.tlark',
]
foreach name : manual_files
  resource_names += 'docs' / name
endforeach
foreach name : ui_names
  resource_names += 'ui' / name
endforeach
entries = []
foreach name : resource_names
  if name.endswith('.svg')
    entries += '<file alias="icons/scalable/actions/@0@">@1@</file>'.format(fs.name(name), name)
  elif name.endswith('.md')
    entries += '<file compressed="true">@0@</file>'.format(name)
  else
    entries += '<file>@0@</file>'.format(name)
  endif
endforeach
resources = gnome.compile_resources('resources',
  configure_file(input: 'resources.xml.in', output: 'resources.xml', configuration: {'FILES': '\n'.join(entries)}),
  source_dir: meson.project_source_root(),
  c_name: 'tl_app',
)

app = executable('tracelark', app_sources, resources, dependencies: [core, gtk, dependency('md4c')], install: true,
  link_depends: compiled_schemas,
)
