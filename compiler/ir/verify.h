/* Checks of the rules that the IR's headers state, to run between passes. */
#pragma once

#include "compiler/ir/program.h"

/* The first rule that the tree breaks, as "file:line: text", or NULL. A variable that the tree does
 * not declare, and a jump to a statement outside it, are taken on trust. */
const char *verify_tree(struct stmt *tree);
/* For a function with a body: nothing is taken on trust. */
const char *verify_function(const struct function *function);
/* Aborts, naming the pass, if the tree breaks a rule. */
void verify_after(const char *pass, struct stmt *tree);
