/* The fields of the kinds of record that codec.c leaves to other files. */
#pragma once

#include "capture/codec.h"

void code_free(struct codec *codec, struct record *record);
void code_failed_free(struct codec *codec, struct record *record);
void code_allocation(struct codec *codec, struct record *record);
void code_failed_allocation(struct codec *codec, struct record *record);
void code_virtual(struct codec *codec, struct record *record);
void code_oom(struct codec *codec, struct record *record);
void code_device_memory(struct codec *codec, struct record *record);
void code_serial(struct codec *codec, struct record *record);
void code_carried(struct codec *codec, struct record *record);
void code_launch(struct codec *codec, struct record *record);
void code_api_call(struct codec *codec, struct record *record);
void code_operator(struct codec *codec, struct record *record);
void code_access(struct codec *codec, struct record *record);
void code_system_sample(struct codec *codec, struct record *record);
void code_process_sample(struct codec *codec, struct record *record);
void code_region(struct codec *codec, struct record *record);
void code_scan(struct codec *codec, struct record *record);
void code_unreachable(struct codec *codec, struct record *record);
void code_call_site(struct codec *codec, struct record *record);
void code_source(struct codec *codec, struct record *record);
