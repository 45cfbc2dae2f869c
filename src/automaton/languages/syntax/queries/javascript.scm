[(program) (statement_block) (class_body)] @block
(array) @table
[(import_statement) (object_pattern)] @import
(function_declaration name: (_) @binds body: (_) @apart)
(function_expression body: (_) @apart)
(arrow_function body: (_) @apart)
(method_definition name: (_) @binds body: (_) @apart)
(class_declaration name: (_) @binds body: (_) @apart)
(variable_declarator name: (_) @binds)
(shorthand_property_identifier_pattern) @binds
(assignment_expression left: (_) @binds)
[(return_statement) (break_statement) (continue_statement)] @jump
