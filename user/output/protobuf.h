/* Builds one protocol-buffer message in memory. */
#pragma once

#include "base/array.h"
#include "base/util.h"

/* All zeroes is an empty one. */
struct message {
    ARRAY(uint8_t) bytes;
    bool failed; /* memory ran out */
};

/* An item of a packed list, which is then added to its parent as a nested message. */
void message_put_item(struct message *message, uint64_t value);
void message_put_number(struct message *message, unsigned field, uint64_t value);
void message_put_bytes(struct message *message, unsigned field, const void *bytes, size_t size);
/* Frees the nested one. */
void message_put_nested(struct message *message, unsigned field, struct message *nested);
