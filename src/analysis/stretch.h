#pragma once

#include "facts/stretch.h"
