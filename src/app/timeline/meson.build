app_sources += files(
  'area-actions.c', 'area-draw.c', 'area-export.c', 'area-input.c', 'area-menu.c', 'area-names.c', 'area-pictures.c',
  'area-range.c', 'area-rows.c', 'area.c', 'counter-picker.c', 'painter.c', 'timeline-view.c',
)
views += 'TL_VIEWS(timeline)'
