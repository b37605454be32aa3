#include "output/protobuf.h"

#define WIRE_VARINT 0
#define WIRE_BYTES 2

void message_put_item(struct message *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        message->failed |= array_push(&message->bytes, (uint8_t)(value | 0x80));
    message->failed |= array_push(&message->bytes, (uint8_t)value);
}

void message_put_number(struct message *message, unsigned field, uint64_t value)
{
    message_put_item(message, field << 3 | WIRE_VARINT);
    message_put_item(message, value);
}

void message_put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
    message_put_item(message, field << 3 | WIRE_BYTES);
    message_put_item(message, size);
    message->failed |= array_reserve(&message->bytes, message->bytes.count + size);
    if (message->failed || !size)
        return;
    memcpy(message->bytes.items + message->bytes.count, bytes, size);
    message->bytes.count += size;
}

void message_put_nested(struct message *message, unsigned field, struct message *nested)
{
    message->failed |= nested->failed;
    message_put_bytes(message, field, nested->bytes.items, nested->bytes.count);
    array_free(&nested->bytes);
}
