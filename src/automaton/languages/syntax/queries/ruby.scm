[(program) (body_statement) (block_body)] @block
(array) @table
(method name: (_) @binds)
(method body: (_) @apart)
(class body: (_) @apart)
[(do_block) (block)] @apart
(assignment left: (_) @binds)
[(return) (break) (next)] @jump
