app_sources += files('library.c', 'node.c', 'sidebar.c', 'tree-list.c', 'tree-row.c', 'tree.c')
