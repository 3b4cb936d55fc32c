app_sources += files('autosave.c', 'investigation-extension.c', 'last-investigation.c', 'notes.c', 'state-file.c')
extensions += 'TL_EXTENSION(investigation)'
