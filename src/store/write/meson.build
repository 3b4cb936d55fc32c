sources += files('block-queue.c', 'late-stacks.c', 'live-blocks.c', 'reorder.c', 'ring.c', 'writer.c')
