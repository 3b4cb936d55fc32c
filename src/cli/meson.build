sources = files(
  'collecting.c', 'console.c', 'filter-options.c', 'frame.c', 'logman.c', 'main.c', 'masking-options.c',
  'symbol-options.c', 'table-options.c', 'table-verb.c', 'verb.c',
)
verbs = [
  'collect', 'events', 'export', 'findings', 'heap', 'info', 'mark', 'providers', 'query', 'report', 'requests', 'save',
  'snapshot', 'sql', 'stacks', 'start', 'stop', 'tables', 'update',
]

# verbs/NAME.c defines tl_verb_NAME. The list reaches the code as TL_VERBS, one TL_VERB(NAME) each.
entries = []
foreach verb : verbs
  sources += files('verbs' / verb + '.c')
  entries += 'TL_VERB(@0@)'.format(verb.underscorify())
endforeach
configure_file(output: 'verb-list.h', configuration: {'TL_VERBS': ' '.join(entries)})

cli = executable('tracelark-cli', sources, dependencies: core, install: true)
