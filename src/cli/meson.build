sources = files(run_command(list_sources, check: true).stdout().split())
verbs = run_command('sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; ls verbs 2>/dev/null | sed -n "s/[.]c$//p"', check: true).stdout().split()

# verbs/NAME.c defines tl_verb_NAME. The list reaches the code as TL_VERBS, one TL_VERB(NAME) each.
entries = []
foreach verb : verbs
  entries += 'TL_VERB(@0@)'.format(verb.underscorify())
endforeach
configure_file(output: 'verb-list.h', configuration: {'TL_VERBS': ' '.join(entries)})

if sources.length() > 0
cli = executable('tracelark-cli', sources, dependencies: core, install: true)
endif
