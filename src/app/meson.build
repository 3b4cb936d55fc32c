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
names = run_command(list_sources, check: true).stdout().split()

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

entries = []
foreach name : run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT" && find ui data/icons data/sample docs CONTRIBUTING.md -type f | sort', check: false).stdout().split()
  if name.endswith('.svg')
    entries += '<file alias="icons/scalable/actions/@0@">@1@</file>'.format(fs.name(name), name)
  elif name.endswith('.md')
    entries += '<file compressed="true" alias="docs/@0@">@1@</file>'.format(fs.name(name), name)
  elif fs.name(name).split('.')[-1] in ['ui', 'css', 'png', 'tlark']
    entries += '<file>@0@</file>'.format(name)
  endif
endforeach
resources = gnome.compile_resources('resources',
  configure_file(input: 'resources.xml.in', output: 'resources.xml', configuration: {'FILES': '\n'.join(entries)}),
  source_dir: meson.project_source_root(),
  c_name: 'tl_app',
)

app = executable('tracelark', files(names), resources, dependencies: [core, gtk, dependency('md4c')], install: true)
