/* What a view must say about the host heap's part in it. */
#pragma once

#include "output/sheet.h"

/* That it was not traced, or the least size that was. */
void note_heap_scope(struct sheet *sheet);
