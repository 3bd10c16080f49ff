// The four APIs that the mock model speaks.

let lastId = 0;
export const newId = (prefix) => `${prefix}_${process.pid}_${++lastId}`;

// Each API is three functions:
//   items(body)          the conversation, flattened to { user } | { model } | { result }
//   tools(body)          the tools on offer, as { name, namespace? }
//   reply(send, body)    returns { text(chunk), end(calls, how) } writing that API's stream
// `how` is cut-off, refused or odd-end, for a reply that does not end of its own accord.
export const anthropic = {
  items: (body) =>
    body.messages.flatMap(({ role, content }) => {
      if (role === 'assistant') return [{ model: true }];
      if (role !== 'user') return [];
      if (typeof content === 'string') return [{ user: content }];
      return content.map((b) => (b.type === 'tool_result' ? { result: b.content } : { user: b.text }));
    }),
  // Claude defers MCP tools: it lists their names in a message, and still takes a call to one.
  tools(body) {
    const deferred = JSON.stringify(body.messages).match(/(?<=\\n)mcp__chan__\w+/g) ?? [];
    return [...(body.tools ?? []).map((t) => t.name), ...deferred].map((name) => ({ name }));
  },
  reply(send, body, used) {
    const emit = (type, rest) => send({ type, ...rest }, type);
    const usage = { input_tokens: used, output_tokens: 1 };
    emit('message_start', {
      message: { id: newId('msg'), type: 'message', role: 'assistant', model: body.model, content: [], usage },
    });
    let hasText = false;
    return {
      text(text) {
        if (!hasText) emit('content_block_start', { index: 0, content_block: { type: 'text', text: '' } });
        hasText = true;
        emit('content_block_delta', { index: 0, delta: { type: 'text_delta', text } });
      },
      end(calls = [], how = '') {
        if (hasText) emit('content_block_stop', { index: 0 });
        for (const [at, call] of calls.entries()) {
          const block = { type: 'tool_use', id: newId('toolu'), name: call.name, input: {} };
          const delta = { type: 'input_json_delta', partial_json: JSON.stringify(call.args) };
          emit('content_block_start', { index: at + 1, content_block: block });
          emit('content_block_delta', { index: at + 1, delta });
          emit('content_block_stop', { index: at + 1 });
        }
        const early = { 'cut-off': 'max_tokens', refused: 'refusal', 'odd-end': 'new_reason' }[how];
        emit('message_delta', { delta: { stop_reason: early ?? (calls.length ? 'tool_use' : 'end_turn') }, usage });
        emit('message_stop');
      },
    };
  },
};

export const openai = {
  items: (body) =>
    body.input.flatMap((item) => {
      if (item.role === 'assistant' || item.type?.endsWith('_call')) return [{ model: true }];
      if (item.type?.endsWith('_call_output')) return [{ result: item.output }];
      // How codex's real models are given work as subagents.
      if (item.type === 'agent_message' && item.recipient !== '/root')
        return [{ user: item.content.map((part) => part.text ?? part.encrypted_content).join('') }];
      return item.role === 'user' ? item.content.map((c) => ({ user: c.text })) : [];
    }),
  tools: (body) =>
    (body.tools ?? body.input.flatMap((item) => item.tools ?? [])).flatMap(
      (t) => t.tools?.map(({ name }) => ({ name, namespace: t.name })) ?? { name: t.name },
    ),
  reply(send, _body, used) {
    const emit = (type, rest) => send({ type, ...rest }, type);
    const id = newId('resp');
    const message = { type: 'message', id: newId('msg'), role: 'assistant', content: [] };
    let text = '';
    emit('response.created', { response: { id } });
    return {
      text(delta) {
        if (!text) emit('response.output_item.added', { output_index: 0, item: message });
        text += delta;
        emit('response.output_text.delta', { item_id: message.id, output_index: 0, content_index: 0, delta });
      },
      end(calls = [], how = '') {
        const said = { ...message, content: [{ type: 'output_text', text }] };
        if (text) emit('response.output_item.done', { output_index: 0, item: said });
        for (const [at, { name, namespace, args }] of calls.entries()) {
          // A tool that takes a script, and no JSON, is a custom one.
          const given =
            typeof args === 'string'
              ? { type: 'custom_tool_call', input: args }
              : { type: 'function_call', arguments: JSON.stringify(args) };
          const item = { ...given, call_id: newId('call'), name, namespace };
          emit('response.output_item.done', { output_index: at + 1, item });
        }
        const usage = { input_tokens: used, output_tokens: 1, total_tokens: used + 1 };
        const reason = { 'cut-off': 'max_output_tokens', refused: 'content_filter', 'odd-end': 'new_reason' }[how];
        if (!reason) return emit('response.completed', { response: { id, usage } });
        emit('response.incomplete', { response: { id, usage, status: 'incomplete', incomplete_details: { reason } } });
      },
    };
  },
};

export const chatCompletions = {
  items: (body) =>
    body.messages.flatMap(({ role, content }) => {
      const parts = typeof content === 'string' ? [{ text: content }] : content;
      if (role === 'user') return parts.map(({ text }) => ({ user: text }));
      return { assistant: { model: true }, tool: { result: content } }[role] ?? [];
    }),
  tools: (body) => (body.tools ?? []).map((tool) => ({ name: tool.function?.name ?? '' })),
  reply(send, { model }, used) {
    const id = newId('chatcmpl');
    const emit = (choice, more) =>
      send({
        id,
        model,
        object: 'chat.completion.chunk',
        created: 1,
        choices: [{ index: 0, delta: {}, finish_reason: null, ...choice }],
        ...more,
      });
    emit({ delta: { role: 'assistant', content: '' } });
    return {
      text: (content) => emit({ delta: { content } }),
      end(calls = [], how = '') {
        for (const [index, { name, args }] of calls.entries()) {
          const call = {
            index,
            id: newId('call'),
            type: 'function',
            function: { name, arguments: JSON.stringify(args) },
          };
          emit({ delta: { tool_calls: [call] } });
        }
        const usage = { prompt_tokens: used, completion_tokens: 1, total_tokens: used + 1 };
        const early = { 'cut-off': 'length', refused: 'content_filter', 'odd-end': 'new_reason' }[how];
        emit({ finish_reason: early ?? (calls.length ? 'tool_calls' : 'stop') }, { usage });
        send('[DONE]');
      },
    };
  },
};

export const gemini = {
  items: (body) =>
    body.contents.flatMap(({ role, parts }) => {
      if (role === 'model') return [{ model: true }];
      const attached = parts.findIndex((p) => p.text?.includes('--- Content from referenced files ---'));
      return (attached > 0 ? parts.slice(0, attached) : parts).map((p) =>
        p.functionResponse ? { result: p.functionResponse.response } : { user: p.text },
      );
    }),
  tools: (body) => (body.tools ?? []).flatMap((t) => t.functionDeclarations ?? []).map(({ name }) => ({ name })),
  reply(send, _body, used) {
    const usageMetadata = { promptTokenCount: used, candidatesTokenCount: 1, totalTokenCount: used + 1 };
    const emit = (parts, rest) => send({ candidates: [{ content: { role: 'model', parts }, ...rest }], usageMetadata });
    return {
      text: (text) => emit([{ text }]),
      end(calls = [], how = '') {
        const finishReason = { 'cut-off': 'MAX_TOKENS', refused: 'SAFETY', 'odd-end': 'OTHER' }[how] ?? 'STOP';
        emit(calls.length ? calls.map((functionCall) => ({ functionCall })) : [{ text: '' }], { finishReason });
      },
    };
  },
};
