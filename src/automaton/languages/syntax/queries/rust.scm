[(source_file) (declaration_list) (block)] @block
(array_expression) @table
(use_declaration) @import
(attribute_item) @prefix
(function_item name: (_) @binds body: (_) @apart)
(mod_item body: (_) @apart)
(impl_item body: (_) @apart)
(closure_expression body: (_) @apart)
(macro_definition name: (_) @binds)
(const_item name: (_) @binds)
(static_item name: (_) @binds)
(struct_item name: (_) @binds)
(type_item name: (_) @binds)
(let_declaration pattern: (_) @binds)
(assignment_expression left: (_) @binds)
(use_declaration argument: (scoped_identifier name: (_) @binds))
(use_list (identifier) @binds)
(use_as_clause alias: (_) @binds)
[(return_expression) (break_expression) (continue_expression) (inner_attribute_item)] @jump
