/* cc's part of the command line, for options_parse. These end the process on a mistake. */
#pragma once

#include "compiler/driver/options.h"

/* Those of WEFTCC_OPTIONS and then of the command line, with response files expanded. */
GPtrArray *arguments_words(char **argv);

/* Says whether the word was one of Weft's own options. */
typedef bool own_option_taker(struct options *options, const char *word, void *data);
/* Sorts all other words into the options' `arguments`, and finds their `output`. */
void arguments_read(struct options *options, const char *const *words, own_option_taker *take,
                    void *data);

/* Puts a flag first, where the user's own override it. */
void arguments_add_default(struct options *options, const char *word);
enum mode arguments_mode(const struct options *options);
/* Refuses an output that is one of the inputs. */
void arguments_protect_inputs(const struct options *options);
