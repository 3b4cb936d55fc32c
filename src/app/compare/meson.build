app_sources += files('baseline-bar.c', 'changes.c', 'compare-extension.c', 'shift-dialog.c')
extensions += 'TL_EXTENSION(compare)'
