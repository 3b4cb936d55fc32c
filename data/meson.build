subdir('layouts')
