/* isl, with cleanup attributes: g_autoptr(isl_set) and the like. */
#pragma once

#include <glib.h>
#include <isl/aff.h>
#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/map.h>
#include <isl/options.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>
#include <isl/val.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_ast_build, isl_ast_build_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_ast_expr, isl_ast_expr_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_ast_node, isl_ast_node_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_ast_node_list, isl_ast_node_list_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_id, isl_id_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_map, isl_map_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_pw_aff, isl_pw_aff_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_schedule, isl_schedule_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_set, isl_set_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_space, isl_space_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_union_map, isl_union_map_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_union_set, isl_union_set_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(isl_val, isl_val_free)
