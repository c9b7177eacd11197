-- Edits the current buffer as a user would, and prints what Neovim shows after each step as JSON.
local timeout_ms = 60000

---@return table<string, {label: string, at_end: boolean}> # By line from 0.
local function current_hints()
  local hints = {}
  for _, item in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do
    local position = item.inlay_hint.position
    hints[tostring(position.line)] = {
      label = item.inlay_hint.label,
      at_end = position.character == #vim.fn.getline(position.line + 1),
    }
  end
  return hints
end

---@param action fun()
---@return table
local function hints_after(action)
  -- Old hints stay until the new ones arrive, so only labels and lines tell that they have.
  local function labels()
    return vim.tbl_map(function(hint) return hint.label end, current_hints())
  end
  local before = labels()
  action()
  assert(vim.wait(timeout_ms, function()
    local now = labels()
    return next(now) ~= nil and not vim.deep_equal(now, before)
  end, 20), 'the hints did not change')
  return current_hints()
end

---@param method string
---@param params table
---@return table
local function ask(method, params)
  params.textDocument = { uri = vim.uri_from_bufnr(0) }
  local _, reply = next(vim.lsp.buf_request_sync(0, method, params, timeout_ms))
  return reply.result
end

---@return {line: integer, title: string}[] # Those that Neovim holds, in order.
local function current_lenses()
  local lenses = vim.tbl_map(function(item)
    local lens = item.lens or item
    return { line = lens.range.start.line, title = lens.command.title }
  end, vim.lsp.codelens.get(vim.lsp.codelens.enable and { bufnr = 0 } or 0))
  -- The first line has the note that the file has changed.
  lenses = vim.tbl_filter(function(lens) return lens.line > 0 end, lenses)
  table.sort(lenses, function(a, b) return a.line < b.line end)
  return lenses
end

---@param is_wanted fun(lens: table): boolean
local function first_lens(is_wanted)
  assert(vim.wait(timeout_ms, function()
    local lens = current_lenses()[1]
    return lens ~= nil and is_wanted(lens)
  end, 20), 'the lenses are stale')
  return current_lenses()[1]
end

local setup, source, profile = unpack(arg)
local seen = {}
seen.opened = hints_after(function()
  dofile(setup)
  vim.cmd.edit(vim.fn.fnameescape(source))
end)
local lens = first_lens(function() return true end)
seen.lens = lens.title
vim.wait(timeout_ms, function() return #vim.diagnostic.get(0) > 0 end, 20)
seen.diagnostics = vim.tbl_map(function(found) return found.message end, vim.diagnostic.get(0, { lnum = 8 }))
seen.hover = ask('textDocument/hover', { position = { line = 8, character = 0 } }).contents
seen.inserted = hints_after(function() vim.cmd('normal! 3GO// one\r') end)
seen.edited_lens = first_lens(function(now) return now.line ~= lens.line end).line - lens.line
seen.undone = hints_after(vim.cmd.undo)
seen.deleted = hints_after(function() vim.cmd('34delete') end)
seen.reloaded = hints_after(function() vim.fn.system({ 'memprofd', 'merge', profile, profile, '-o', profile }) end)
seen.reloaded_lens = first_lens(function(now) return now.title ~= lens.title end).title
io.stdout:write(vim.json.encode(seen))
