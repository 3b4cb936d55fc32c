gio = dependency('gio-2.0', version: '>= 2.74')
libm = cc.find_library('m')
threads = dependency('threads')

# The layers, lowest first. Each is a static library that may use only the ones before it.
below = declare_dependency(include_directories: includes, dependencies: [gio, libm, threads])
wrappers = static_library('glib-for-tsan', '../build-aux/glib-for-tsan.c',
  dependencies: gio,
  override_options: ['b_sanitize=none'],
  build_by_default: false,
)
if get_option('b_sanitize') == 'thread'
  below = declare_dependency(link_with: wrappers, dependencies: below)
endif
foreach layer : ['base', 'model', 'store', 'privacy', 'import', 'symbols', 'facts', 'query', 'analysis', 'collect']
  needs = []
  subdir(layer)
  library = static_library('tl-' + layer, sources, dependencies: [below, needs], implicit_include_directories: false)
  below = declare_dependency(link_with: library, dependencies: [below, needs])
  # Linking every object of the layer against the lower ones alone fails if it calls upwards.
  if get_option('tests')
    executable('link-' + layer, '../build-aux/link-check.c', link_whole: library, dependencies: below)
  endif
endforeach
core = below

subdir('cli')
subdir('fleet')
if get_option('gui')
  subdir('app')
endif
