sources = files('hints.c', 'investigation.c', 'masker.c', 'payload.c', 'rules.c', 'stand-in.c', 'text-editor.c')
sources += privacy_resources
needs = [dependency('libpcre2-8')]
