support_sources = files('support/archive.c', 'support/scene.c')
names = [
  'bindings', 'builtin-layouts', 'collect', 'decode', 'engine', 'etl', 'live', 'long-array', 'many-stacks', 'members', 'nettrace',
  'pairer', 'perf', 'ring', 'schedule', 'sort', 'store', 'symbols', 'table', 'timeline', 'xpress',
]

support = static_library('test-support', support_sources, dependencies: core)
foreach name : names
  test(name, executable('test-' + name, 'test-@0@.c'.format(name), link_with: support, dependencies: core),
    protocol: 'tap',
    timeout: 120,
  )
endforeach

if get_option('gui')
  executable('cut-text', 'cut-text.c', '../../src/app/grid/grid-text.c', dependencies: [core, gtk])
endif
